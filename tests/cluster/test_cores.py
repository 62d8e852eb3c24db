"""OpenMP's threads on a machine that other programs are using."""

import os

import pytest

from bigotok.cluster import cores


@pytest.mark.parametrize(
    ("idle_seconds", "environment", "spins"),
    [(100, {}, None), (0, {}, "1000"), (0, {"OMP_WAIT_POLICY": "active"}, None), (0, {"GOMP_SPINCOUNT": "7"}, "7")],
)
def test_threads_spin_less_only_on_busy_cores_and_unless_the_user_has_chosen(
    tmp_path, monkeypatch, idle_seconds, environment, spins
):
    def write_statistics(seconds):
        ticks = seconds * os.sysconf("SC_CLK_TCK")
        (tmp_path / "stat").write_text(f"cpu 0 0 0 0\ncpu3 1 0 1 {ticks}\ncpu4 0 0 0 {100 * ticks}\n")

    write_statistics(0)
    monkeypatch.setattr(cores, "_STATISTICS", tmp_path / "stat")
    monkeypatch.setattr(cores.time, "sleep", lambda _: write_statistics(idle_seconds))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3}, raising=False)
    monkeypatch.setattr(os, "environ", dict(environment))
    cores.spin_less_if_busy()
    assert os.environ.get("GOMP_SPINCOUNT") == spins
