import numpy as np
import pytest
from scipy.spatial import KDTree

from placegraph.concepts.method import Method
from placegraph.concepts.steps.places import choose_bandwidth, find_places

METRES_A_DEGREE = 111_195


def crowd(lat, lon, users, east=0.0, north=0.0, first_user=0):
    """One photo for each user, normally spread by so many metres."""
    random = np.random.default_rng(users)
    lats = lat + random.normal(0, north, users) / METRES_A_DEGREE
    lons = lon + random.normal(0, east, users) / METRES_A_DEGREE / np.cos(np.radians(lat))
    columns = [np.arange(users) + first_user, lats * 1e6, ((lons + 180) % 360 - 180) * 1e6]
    return np.stack(columns, axis=-1).round().astype(np.int64)


def test_a_normal_is_recovered_in_metres_east_and_north():
    (place,) = find_places(crowd(60, 10, 2000, east=3000, north=1000), Method(), bandwidth=3500)[:1]
    assert (place.lat, place.lon) == pytest.approx((60, 10), abs=0.005)
    assert np.sqrt(np.diag(place.covariance_m2)) == pytest.approx([3000, 1000], rel=0.1)


def test_two_towns_are_two_places_and_a_stray_pair_is_noise():
    rows = [
        crowd(45.5, -122.7, 12, 20, 20),
        crowd(43.7, -70.3, 8, 20, 20, 100),
        crowd(5, 5, 2, first_user=200),
    ]
    places = find_places(np.concatenate(rows), Method())
    assert [(round(p.lat, 1), round(p.lon, 1), p.users) for p in places] == [
        (45.5, -122.7, 12),
        (43.7, -70.3, 8),
    ]


def test_one_household_is_never_a_place():
    home = np.array([(user, 50_000_000 + n, 8_000_000) for user in (0, 1) for n in range(500)])
    assert find_places(home, Method()) == ()


def test_each_user_weighs_the_same():
    busy = np.array([(0, 9000, 1_000_000 + 100 * n) for n in range(-200, 200)])
    others = np.array([(1, 0, 1_000_000), (2, 0, 1_000_000)])
    (place,) = find_places(np.concatenate([busy, others]), Method(), bandwidth=5000)
    assert place.lat == pytest.approx(0.0035)


def test_one_exact_point_gets_the_floor():
    (place,) = find_places(crowd(1, 2, 300), Method())
    assert place.covariance_m2 == ((2500, 0), (0, 2500))


def test_the_antimeridian_and_the_pole_are_like_anywhere_else():
    (fiji,) = find_places(crowd(-16.8, 180, 40, 500, 500), Method(), bandwidth=3000)
    assert abs(fiji.lon) == pytest.approx(180, abs=0.01)
    ring = np.array([(n, 89_991_500, (n * 30 - 180) * 1_000_000) for n in range(12)])
    (pole,) = find_places(ring, Method(), bandwidth=2500)
    assert pole.lat == 90
    assert np.diag(pole.covariance_m2) == pytest.approx([945**2 / 2] * 2, rel=0.01)


def test_the_bandwidth_follows_the_tag():
    statue, country = crowd(40, 0, 50, 30, 30), crowd(40, 0, 50, 300_000, 300_000)
    assert choose_bandwidth(statue, Method()) < 300 < 100_000 < choose_bandwidth(country, Method())


def test_neither_order_nor_user_numbers_matter():
    rows = crowd(40, 0, 900, 5000, 5000)
    rows[:, 0] %= 70
    random = np.random.default_rng(1)
    other = random.permutation(rows)
    other[:, 0] = random.permutation(70)[other[:, 0]]
    assert len(find_places(rows, Method())) > 1
    assert find_places(other, Method()) == find_places(rows, Method())


@pytest.mark.parametrize(("lat", "lon"), [(51.5, -0.12), (-33.9, 151.2), (-16.8, 180), (0, 0)])
def test_nothing_changes_when_photos_move_within_their_cells(lat, lon):
    rows = crowd(lat, lon, 600, 400, 400)
    rows[:, 0] %= 39
    moved = rows.copy()
    moved[:, 1:] += np.random.default_rng(2).integers(0, 1000, (600, 2)) - rows[:, 1:] % 1000
    assert find_places(moved, Method()) == find_places(rows, Method()) != ()


def test_a_second_photo_in_a_cell_weighs_nothing():
    rows = np.array([(0, 100, 100), (0, 2100, 100), (1, 100, 100), (2, 100, 100)])
    more = np.concatenate([rows, [(0, 2900, 900)]])
    assert find_places(more, Method(), 1000) == find_places(rows, Method(), 1000)


def test_five_users_at_one_home_publish_only_its_cell():
    home = np.array([(user, 48_137_154, -11_576_124) for user in range(5)])
    (place,) = find_places(home, Method())
    assert (place.lat, place.lon) == (48.1375, -11.5765)


def test_users_who_share_cells_are_not_compared_with_each_other(monkeypatch):
    comparisons = []

    class Counting(KDTree):
        def query(self, points, **options):
            _, equal = np.unique(self.data, axis=0, return_counts=True)
            comparisons.append(len(points) * equal.max())  # equal points share one leaf
            return super().query(points, **options)

    monkeypatch.setattr("scipy.spatial.KDTree", Counting)
    rows = np.array([(user, 1000 * (user % 2), 0) for user in range(10_000)])
    assert sum(place.users for place in find_places(rows, Method())) == 10_000
    assert 0 < sum(comparisons) < 10_000


def test_the_bandwidth_counts_every_user_of_a_shared_cell():
    random = np.random.default_rng(3)
    lats = 1000 * np.r_[np.zeros(30, int), 10 * random.integers(0, 40, 70)] + 500
    rows = np.c_[np.arange(100), lats, np.full(100, 500)]
    tenth_nearest = np.sort(abs(lats[:, None] - lats))[:, 10] / 1e6 * METRES_A_DEGREE
    assert choose_bandwidth(rows, Method()) == pytest.approx(2 * np.median(tenth_nearest), rel=1e-4)
