"""Cells are grouped by the base and the settings that their run recorded, whatever their names look like."""

import subprocess
import sys

from bigotok.analysis.summary import Summary
from bigotok.analysis.summary_files import read_summary, read_tables
from support import shop
from support.endpoint import Server
from support.in_process import run_steps, write_shop


def groups_of(summary):
    return {cell.strategy: (cell.series, cell.pool, cell.kind) for cell in summary.cells.itertuples()}


def test_a_users_name_that_looks_like_settings_is_a_strategy_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own_names = ["prompt_k0", "prompt_k2", "v2_t1", "v2_p1"]
    strategies = [{name: {"prompt": f"{name}: {{question}}"}} for name in own_names]
    strategies.append({"vote_k0": {"prompt": "{question}", "p": [2, 3]}})
    with Server(shop.sorter({"m": 80})) as server:
        write_shop(server, strategies=strategies)
        summary = read_summary(run_steps().paths)
    assert summary.sweep.empty
    assert groups_of(summary) == {name: (name, name, name) for name in own_names} | {
        "vote_k02": ("vote_k02", "vote_k0", "vote_k0"),
        "vote_k03": ("vote_k03", "vote_k0", "vote_k0"),
    }


def summary_from(tmp_path, header, *rows):
    lines = [f"model,benchmark,tokens_total,accuracy,{header}", *(f"m,b,100,50,{row}" for row in rows)]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    return Summary(read_tables([tmp_path / "t.csv"]))


def test_a_strategy_with_k_in_its_own_name_is_swept_over_its_real_k(tmp_path):
    rows = ["top_k2_k2,top_k2,k=2,2", "top_k2_k20,top_k2,k=20,20", "top_k2,top_k2,k=2,2"]
    summary = summary_from(tmp_path, "strategy,base,settings,k", *rows)
    assert list(summary.sweep.strategy) == ["top_k2_k2", "top_k2_k20"]
    assert set(summary.cells.series) == {"top_k2"}


def test_a_table_with_no_base_or_settings_is_grouped_by_its_names(tmp_path):
    summary = summary_from(tmp_path, "strategy", "cot_sc5_k2", "zeroshot_cot4_t0.6_think256", "mine_k2", "mine_k4")
    assert groups_of(summary) == {
        "cot_sc5_k2": ("cot_sc5", "cot_sc_k2", "cot_sc"),
        "zeroshot_cot4_t0.6_think256": (
            "zeroshot_cot4_t0.6_think256",
            "zeroshot_cot_t0.6_think256",
            "zeroshot_cot_vote_t0.6_budget",
        ),
        "mine_k2": ("mine", "mine_k2", "mine"),
        "mine_k4": ("mine", "mine_k4", "mine"),
    }


def test_imported_cells_are_a_sweep_if_their_names_differ_by_their_k(tmp_path):
    rows = ["mine_k2,imported,2", "mine_k4,imported,4", "prompt_k2,imported,0", "prompt_k4,imported,0"]
    assert list(summary_from(tmp_path, "strategy,base,k", *rows).sweep.strategy) == ["mine_k2", "mine_k4"]


def test_a_gpu_job_can_build_a_row_without_pandas():
    code = "import sys, bigotok.analysis.summary_row; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
