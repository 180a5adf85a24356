"""What masking misses, how much code it masks, and that masking is linear. Lines go to stderr."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from measuring import Figure, Skipped, side_by_side, timed

from quorum.core.masking import MASK, mask, mask_text
from rig import passwords

TEST_FOLDERS = {"test", "tests", "testing", "idle_test"}
NEAR_MISSES = [
    *(b"password=)", b'password="', b"password: ", b"secret>", b"key.", b"('a1234567',", b"://a:"),
    *(b" -p mysql", b"Bearer a.", b"kind: Secret\ndata:\n", b"eyJ", b"UFJJV" + b"A" * 30 + b" "),
    *(b"token:{{", b"key=$(a", b"run:\n", b"\n", b"pw=${", b'"scripts":{"', b"```ini\n"),
]


def python_files():
    """Python's standard library and the installed packages."""
    for root in sorted({Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")}):
        yield from files_under(root, {".py"}, "site-packages")


def npm_files():
    """Three packages that come with Node, and so need no download."""
    listing = subprocess.run(["npm", "root", "--global"], capture_output=True, text=True)
    npm = Path(listing.stdout.strip(), "npm")
    for root in (npm, npm / "node_modules/node-gyp", npm / "node_modules/@npmcli/arborist"):
        yield from files_under(root, {".js", ".json", ".md", ".yml", ".py"}, "node_modules")


def files_under(root, suffixes, nested):
    for path in sorted(root.rglob("*")):
        is_left_out = {nested, *TEST_FOLDERS} & set(path.relative_to(root).parts)
        if path.suffix in suffixes and path.is_file() and not is_left_out:
            yield path


def masked_lines(what, paths):
    total = masked = 0
    for path in paths:
        data = path.read_bytes()
        total += data.count(b"\n")
        for number in sorted({secret.line for secret in mask(data, str(path))[1]}):
            line = data.split(b"\n")[number - 1].decode(errors="replace").strip()
            print(f"{path}:{number}: {line[:100]}", file=sys.stderr)
            masked += 1
    what = f"Masked lines in each 10,000: {masked} of {total:,} lines of {what}"
    return Figure(what, masked / total * 10_000, None, 1, unit="")


def passwords_sent():
    """A password counts as sent if more than its first character, a quote, is left."""
    results = [(mask_text(text, path)[0], wanted) for path, text, wanted in passwords.files()]
    sent = sum(MASK not in masked or len(masked) > len(wanted) + 1 for masked, wanted in results)
    what = f"Passwords in settings that are sent, whole or in part: {sent} of {len(results):,}"
    return Figure(what, 100 * sent / len(results), None, 1, unit="%")


def near_misses(size):
    texts = [piece * (size // len(piece)) for piece in NEAR_MISSES]
    return sum(timed(mask, text, path) for text in texts for path in ("a.py", "a.yml"))


def measure():
    yield passwords_sent()
    yield masked_lines("Python", python_files())
    if shutil.which("npm"):
        yield masked_lines("npm, node-gyp and arborist", npm_files())
    else:
        yield Skipped("Masked lines of npm packages: npm is not installed")
    long, short = side_by_side(lambda: near_misses(40_000), lambda: near_misses(10_000), samples=3)
    yield Figure("Masking four times as much text that nearly matches the rules", long, short, 6)
