import shutil
from pathlib import Path

import pytest
import screen


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="it needs Xvfb")
def test_a_session_in_the_real_desktop(tmp_path):
    facts = screen.run_desktop(Path(__file__).with_name("in_desktop.py"), str(tmp_path))
    assert all("loss" in log and "cohesion reached" in log for log in facts["logs"])
    assert (facts["categories"], facts["steps"], facts["torch"]) == (7, 3, False)
    assert facts["left"] == {"workers": 0, "docks": 0, "menus": 0, "providers": 0}
