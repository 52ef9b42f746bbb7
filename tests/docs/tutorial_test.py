"""tutorial_test.py BUILD: installs that build in a temporary folder, and follows the tutorial in one shell.

It writes each file and runs each `sh` and `console` block. What a `console` block prints must be what the page shows.
A file that the starter has must first be shown as the starter has it.
"""
import doctest
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from pages import ROOT, TUTORIAL, Block, blocks_of, verdict

COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
TYPED = re.compile(r"^> (?:\^D(?=\n)|(.*\n))", re.MULTILINE)  # After the program's prompt.
END_OF_BLOCK = "\x1e"


def script_of(block: Block) -> str:
    if name := block.file_name():
        return f"printf %s {shlex.quote(block.text)} > {shlex.quote(name)}\n"
    if block.info == "sh":
        return block.text
    commands = "\n".join(COMMAND.findall(block.text))
    return f"{{ {commands}\n}} < <(printf %s {shlex.quote(''.join(TYPED.findall(block.text)))})\n"


def expected_of(block: Block) -> str:
    if block.info != "console":
        return "..."
    shown = TYPED.sub("> ", COMMAND.sub("", block.text))
    # Another test may hold the UI's port. A line of dots may stand for no line.
    return re.sub(r"^\.\.\.\n", "...", shown.replace(":4040/", ":.../"), flags=re.MULTILINE)


def unlike_the_starter(steps: list[Block]) -> list[str]:
    first_shown = {block.file_name(): block for block in reversed(steps)}
    return [
        f"{first_shown[file.name]}: this is not the starter's {file.name}"
        for file in (ROOT / "examples" / "starter").glob("*.?pp")
        if first_shown[file.name].text != file.read_text()
    ]


def follow(steps: list[Block], build: str, home: str) -> subprocess.CompletedProcess[str]:
    prefix = f"{home}/usr"
    subprocess.run(["cmake", "--install", build, "--prefix", prefix], stdout=subprocess.DEVNULL, check=True)
    script = "".join(f"{script_of(block)}printf '{END_OF_BLOCK}'\n" for block in steps)
    script = script.replace("/usr/share/iskra", shlex.quote(f"{prefix}/share/iskra"))
    environment = os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "CMAKE_PREFIX_PATH": prefix}
    return subprocess.run(["bash", "-e", "-o", "pipefail", "-c", script], cwd=home, env=environment, text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def main() -> int:
    steps = [block for block in blocks_of(TUTORIAL) if block.info in ("sh", "console") or block.file_name()]
    with tempfile.TemporaryDirectory() as home:
        shell = follow(steps, sys.argv[1], home)

    *outputs, unfinished = shell.stdout.split(END_OF_BLOCK)
    problems = unlike_the_starter(steps) + [
        f"{block}: the page shows\n{block.text}but the commands print\n{output}"
        for block, output in zip(steps, outputs)
        if not doctest.OutputChecker().check_output(expected_of(block), output, doctest.ELLIPSIS)
    ]
    if len(outputs) < len(steps):
        problems.append(f"{steps[len(outputs)]}: a command failed with {shell.returncode}\n{unfinished}")
    print(f"ran {len(outputs)} of {len(steps)} steps")
    return verdict(problems)


if __name__ == "__main__":
    sys.exit(main())
