"""What `import placegraph` gives. See docs/python.md."""

from ..concepts.errors import Outage as Outage
from ..concepts.errors import PlacegraphError as PlacegraphError
from .answers import Concept as Concept
from .answers import Recognition as Recognition
from .answers import UnknownTag as UnknownTag
from .building import build as build
from .connecting import connect as connect
from .graph import Graph as Graph
from .report import Report as Report
from .report import RowsWarning as RowsWarning
