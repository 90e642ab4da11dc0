import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from relufit import Network, __version__
from relufit.cli.terminal import progress_bar

PREDICT = ("predict", "model.npz", "new.csv")


@pytest.fixture
def files(relufit):
    Network.from_layers([([[2.0]], [1])]).save("model.npz")
    Path("new.csv").write_text("größe\n1\n2\n", "utf-8")


def in_new_process(*arguments, before="", **settings):
    code = f"import atexit, sys\n{before}\nfrom relufit.cli.main import main\nmain()"
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **settings}
    return subprocess.run([sys.executable, "-c", code, *arguments], timeout=120, **settings)


def test_version_help_and_usage(relufit):
    assert relufit("--version").out == f"relufit {__version__}\n"
    assert all("Examples:" in relufit(name, "-h").out for name in ("fit", "predict", "show"))
    assert relufit("fit", "data.csv").code == 2


@pytest.mark.parametrize(
    ("arguments", "also_unneeded"),
    [(["--help"], {"pandas"}), (PREDICT, set()), (["show", "model.npz"], {"pandas"})],
)
def test_quick_commands_import_nothing_heavy(files, arguments, also_unneeded):
    listing = "atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = in_new_process(*arguments, before=listing, env=ascii_only)
    assert done.returncode == 0
    loaded = set(done.stderr.decode().split())
    assert loaded.isdisjoint({"sklearn", "scipy", "matplotlib"} | also_unneeded)


@pytest.mark.parametrize(
    ("stop", "code", "message"),
    [
        (KeyboardInterrupt(), 130, ""),
        (OSError(errno.ENOSPC, "No space left"), 1, "relufit: out.csv: No space left.\n"),
        (MemoryError(), 1, "Use fewer rows, columns or jobs.\n"),
        (KeyError("x"), 1, "set RELUFIT_TRACEBACK=1 to see where.\n"),
    ],
)
def test_a_stop_while_writing_keeps_the_old_output(
    relufit, files, monkeypatch, stop, code, message
):
    def fail(_):
        raise stop

    Path("out.csv").write_text("old")
    monkeypatch.setattr("os.fsync", fail)
    outcome = relufit(*PREDICT, "-o", "out.csv")
    assert outcome.code == code and outcome.err.endswith(message)
    assert Path("out.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["model.npz", "new.csv", "out.csv"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_standard_output_on_a_full_disk(files):
    with open("/dev/full", "wb") as full:
        done = in_new_process(*PREDICT, stdout=full)
    assert done.returncode == 1
    assert done.stderr.decode().splitlines()[1:] == ["relufit: No space left on device."]


def test_a_closed_pipe_is_no_error_to_report(files):
    reader, writer = os.pipe()
    os.close(reader)
    done = in_new_process(*PREDICT, stdout=writer)
    os.close(writer)
    assert done.stderr.startswith(b"Read ") and done.stderr.count(b"\n") == 1


def test_a_name_cannot_steer_the_terminal(relufit, files):
    Network.from_layers([([[2.0]], [1])], output_names=["\x1b[2Jy"]).save("model.npz")
    Path("new.csv").write_text("x,\x1b[2Jy\n1,3\n2,4\n")
    assert "Error in \\x1b[2Jy" in relufit("show", "model.npz", "new.csv").out


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(capsys, monkeypatch, is_terminal):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with progress_bar("Fitting") as progress:
        progress(0.5)
    assert ("50%" in capsys.readouterr().err) == is_terminal
