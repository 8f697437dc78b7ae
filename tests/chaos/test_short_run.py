from chaos.run import HARSH, Run
from chaos.workload import Workload, generated_uploads
from placegraph.cli.sample import photo_folder
from support.pictures import NAMES, categories_of, photo


def test_a_short_run_on_a_cluster_with_the_harshest_producer(network, triton_runs_here, tmp_path):
    images = dict(zip(NAMES, categories_of(network, list(map(photo, NAMES)), 10), strict=True))
    workload = Workload(list(generated_uploads(6000)), images, seed=1)
    with Run(tmp_path, workload, photo_folder(), 1, HARSH) as run:
        figures = run.go()
    assert figures["edges"] >= 50
    assert figures["erasures"] > 0
