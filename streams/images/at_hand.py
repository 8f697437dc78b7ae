"""A command's own images, which it takes through the stage itself."""

from collections.abc import Iterable

from ...concepts.events import Upload
from ...state.keys import user_key
from .stage import ImageStage, Job


def jobs_for_uploads(stage: ImageStage, uploads: Iterable[Upload]) -> list[Job]:
    """Call it once they are written. Any whose image has since been replaced is left out."""
    images = {(user_key(u.user), u.id, u.image.reference): u.image for u in uploads if u.image}
    by_shard = stage.store.by_shard({key[:2] for key in images}, lambda key: key[0])
    photos = [photo for shard, keys in by_shard.items() for photo in shard.photos(sorted(keys))]
    jobs = stage.jobs_for([photo for photo in photos if (*photo.key, photo.record.image) in images])
    return [job._replace(image=images[(*job.photo.key, job.photo.record.image)]) for job in jobs]
