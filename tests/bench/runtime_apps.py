"""A real application for each runtime. Each runs for so many seconds, and is ready on return."""
import functools
import shutil
import subprocess
from pathlib import Path

from harness import BUILD
from runtimes import DEBIAN_PYTHON, FLAGS, compile_java, perf_map
from sampling import CLEAN_ENVIRONMENT

APPS = Path(__file__).resolve().parent / "apps"


@functools.cache
def express_modules():
    folder = BUILD / "tools/express"
    folder.mkdir(parents=True, exist_ok=True)
    for path in APPS.glob("package*.json"):
        shutil.copy(path, folder)
    subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--silent"],
                   cwd=folder, check=True)
    return folder / "node_modules"


def start(rig, *command, **variables):
    """Returns the process and its first line."""
    process = rig.start(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
                        env={**CLEAN_ENVIRONMENT, **FLAGS, **variables}, cwd=rig.work)
    rig.callback(perf_map(process.pid).unlink, missing_ok=True)
    line = process.stdout.readline()
    assert line, f"{command} did not start"
    return process, line.strip()


def start_server(rig, *command, **variables):
    process, port = start(rig, *command, **variables)
    rig.start(["node", APPS / "client.js", port], env=CLEAN_ENVIRONMENT)
    return process


def flask(rig, seconds, *arguments):
    return start_server(rig, DEBIAN_PYTHON, "-B", APPS / "shop.py", seconds, *arguments)


def express(rig, seconds, *flags):
    return start_server(rig, "node", *flags, APPS / "shop.js", seconds, NODE_PATH=express_modules())


def javac(rig, seconds, *flags):
    return start(rig, "java", *flags, "-cp", compile_java(APPS / "Compile.java"), "Compile",
                 seconds, rig.folder())[0]
