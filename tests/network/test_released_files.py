"""A file that a release has saved opens in every later one. Never remake these files."""

import json
from pathlib import Path

import numpy as np

from relufit import load

SAVED = Path(__file__).parent / "saved"


def test_version_1_of_a_fitted_network():
    network = load(SAVED / "network-v1.npz")
    rows = [[50.0, 2.0, "volute"], [120.0, None, "diffuser"], [900.0, 30.0, "new"]]
    predictions = [2.0485946418568295, 0.4065605066910274, 1.4255593681728445]
    low = [1.5502594800274936, -0.025189128907765757, 0.42783307918639946]
    high = [2.512418877134353, 0.8084104259859876, 2.3541906758787676]
    np.testing.assert_allclose(network.predict(rows), predictions, rtol=1e-10)
    np.testing.assert_allclose(network.predict_interval(rows, 0.9), [low, high], rtol=1e-10)
    assert network.outside_range(rows).tolist() == [False, False, True]
    assert network.columns.names == ["flow_m3h", "viscosity_cst", "casing"]
    assert network.facts["rows"] == 90


def test_version_1_of_a_sparse_network():
    assert load(SAVED / "sparse-v1.npz").predict([-1, 0, 4]).tolist() == [5, 3, 7]


def test_version_1_keeps_every_fact(tmp_path):
    header = json.loads(np.load(SAVED / "network-v1.npz")["header"].tobytes())
    load(SAVED / "network-v1.npz").save(tmp_path / "again.npz")
    network, stored = load(tmp_path / "again.npz"), header["facts"]
    assert network.monotone == stored.pop("monotone")
    assert network.facts.held_out.rmse == stored["held_out"]["rmse"]
    assert stored.pop("held_out").items() <= network.facts["held_out"].items()
    assert stored == {name: network.facts[name] for name in stored}


def test_version_1_of_a_compressed_monotone_network():
    network, row = load(SAVED / "compressed-v1.npz"), [[250, 1800, 120, 20, "volute"]]
    released = [69.52158651144134, 60.9004522439997, 75.81363883949413]
    found = np.ravel([network.predict(row), *network.predict_interval(row, 0.9)])
    np.testing.assert_allclose(found, released, rtol=1e-10)
    assert network.monotone == {"viscosity_cst": -1}
    assert network.facts["compression"]["rmse"] == network.facts.compression.rmse


def test_version_2_of_a_classifier_with_a_calendar():
    network = load(SAVED / "classifier-v2.npz")
    shares = network.predict_proba([["2021-06-05", 0.5], ["2021-06-07", 0.5]])
    np.testing.assert_allclose(shares[:, 1], [0.8545838210179926, 0.2682003975901113], rtol=1e-10)
    assert network.classes == ("False", "True") and network.facts.target == "late"


def test_version_2_of_a_network_that_knows_its_subjects():
    network, rows = (
        load(SAVED / "subjects-v2.npz"),
        [[8.4, 6.3, 0.86], [5.05, 5.05, 0.5], [8.4, 6.3, 3.0]],
    )
    saved = [
        [2.8130214906, 1.1020133444, 5.6719891095],
        [2.2940601, -1.2052077404, 1.3286148517],
        [3.4485252586, 3.7343325009, 10.1316904355],
    ]
    found = [network.predict(rows), *network.predict_interval(rows, 0.9)]
    np.testing.assert_allclose(found, saved, atol=1e-9)
    assert network.facts.unlike[0].kind == "subjects"
