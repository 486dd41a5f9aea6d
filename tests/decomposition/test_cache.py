import os
import shutil
import subprocess
import sys
from pathlib import Path

import siftnode

KERNEL = """
from siftnode.decomposition.engine.answers import answer
from siftnode.decomposition.engine.primitives import kernel

@kernel
def ask():
    return answer()

print(ask(), len(ask.stats.cache_hits))
"""
STEP = """
from siftnode.decomposition.engine.primitives import step

@step
def answer():
    return {}
"""


def test_a_kernel_is_cached_until_a_step_in_another_file_changes(tmp_path):
    package = Path(siftnode.__file__).parent
    shutil.copytree(package, tmp_path / "siftnode", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "ask.py").write_text(KERNEL)

    def run_with(answer):
        (tmp_path / "siftnode/decomposition/engine/answers.py").write_text(STEP.format(answer))
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", tmp_path / "ask.py"]
        return subprocess.check_output(command, env=environment, text=True).split()

    assert [run_with(answer) for answer in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
