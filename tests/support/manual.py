"""Follows a page of the manual as a reader would, in a new study folder.

A block whose first line is `# name.yaml` or `# name.py` is that file, and with `, continued` it is
added to its end. Shell blocks are run, apart from those that install. Other Python blocks run in
one session, and what a `pycon` block shows is checked. `import` reads a file anew once it has
changed, as it does after a reader has started Python again.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

from adnn.pipeline.template import start_folder

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
FILE = re.compile(r"# (Snakefile|[\w/]+\.(?:yaml|py))(, continued)?\n")


def check_examples(text, name, names):
    """Run the `>>>` lines of a text among `names`, and compare what they print."""
    test = doctest.DocTestParser().get_doctest(text, {}, name, name, 0)
    test.globs, faults = names, []
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    runner.run(test, out=faults.append, clear_globs=False)
    assert test.examples and not faults, "".join(faults)


def run_shell(commands):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", commands], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, commands + done.stdout + done.stderr


def follow(page):
    start_folder(Path())
    names = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if file := FILE.match(code):
            with Path(file[1]).open("a" if file[2] else "w", encoding="utf-8") as out:
                out.write(code)
            sys.modules.pop(file[1].removesuffix(".py"), None)
        elif language == "sh" and not code.startswith("uv "):
            run_shell(code)
        elif language == "pycon":
            check_examples(code, page.name, names)
        elif language == "python":
            exec(code, names)
