"""Tells source from generated and binary files, whatever a repository's attributes say."""

import re

from quorum.core.masking import mask
from quorum.core.text.decoding import decode


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CODE = _words("""
    asm astro bash bat c cc cjs clj cmake cmd cpp cs cts cu cxx dart el erl ex exs fish fs go gradle
    groovy h hh hpp hs ipynb java jl js jsx kt kts lua m mjs mk ml mm mts nim nix php pl pm ps1 psm1
    py pyi pyw pyx r rb rs s scala sh sol sql svelte swift tf ts tsx v vb vbs vue zig zsh
    adb cbl cljs cob coffee cr ejs elm erb f f90 f95 gd haml hx jsp lisp pas razor rkt sas scm sv
    tcl vhd vhdl
    containerfile dockerfile gemfile jenkinsfile justfile makefile rakefile
""")
_OTHER_SOURCE = _words("""
    cfg conf css graphql htm html ini j2 json jsonc less md mdx properties proto pth rst scss svg
    toml txt xml yaml yml
""")
_MEDIA = _words("""
    aac ai aif aiff apng avi avif bmp cur docx ds_store eot flac gif heic heif icns ico jpeg jpg jxl
    m4a m4v mkv mov mp3 mp4 mpeg mpg odp ods odt oga ogg ogv opus otf pdf png pptx psd tga tif tiff
    ttc ttf wav webm webp woff woff2 xcf xlsx
    3gp arw caf cr2 dds dng exr flv hdr jfif ktx mid midi nef numbers pages sketch wma wmv
""")
_ZIPPED_DOCUMENTS = _words("docx odp ods odt pptx xlsx numbers pages sketch")
_OTHER_BINARY = _words("""
    7z a bin bz2 class dat db dll dylib exe gguf gz jar npy o onnx parquet pyc safetensors so sqlite
    tar tgz wasm whl xz zip zst
""")
_SIGNATURES = {
    "WebAssembly module": (b"\0asm",),
    "archive": (b"PK\3\4", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"7z\xbc\xaf", b"(\xb5/\xfd"),
    "compiled program or library": (
        *(b"\x7fELF", b"MZ", b"!<arch>"),
        *(b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe"),
    ),
}
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_LOCK_FILES = _words("""
    .terraform.lock.hcl Cargo.lock Cartfile.resolved Chart.lock Gemfile.lock Package.resolved
    Pipfile.lock Podfile.lock bun.lock composer.lock conan.lock deno.lock flake.lock
    go.sum go.work.sum gradle.lockfile mix.lock npm-shrinkwrap.json package-lock.json
    packages.lock.json pdm.lock pixi.lock pnpm-lock.yaml poetry.lock pubspec.lock pylock.toml
    renv.lock uv.lock yarn.lock
""")
_MINIFIED_SCRIPTS = (".min.js", ".min.mjs", ".min.cjs")
_GENERATED_ENDINGS = (".min.css", ".js.map", ".mjs.map", ".css.map", ".tsbuildinfo")
_BUILD_FOLDERS = _words("""
    .cache .gradle .next .nuxt .tox .venv __pycache__ _build build coverage dist generated htmlcov
    node_modules obj out site-packages target third_party vendor venv
""")
_CONTROL_BYTES = bytes([*range(8), *range(14, 27), *range(28, 32)])
_SAMPLE_BYTES = 8000
_IMPORT_LINE = re.compile(rb"(?<![ -~])import[ \t]")
_PLAIN_CODE = re.compile(rb"[a-z]{2}[ (.][ -~]{10}")
_SPACED_BY_NULS = re.compile(rb"(?:[^\0]\0{1,3}){4}")
# An MPEG transport stream starts with one of these, and no TypeScript does.
_VIDEO_STARTS = (b"G@\x00", b"G@\x11")


def is_code(path: str) -> bool:
    return _extension(path) in _CODE


def is_source(path: str) -> bool:
    return is_code(path) or _extension(path) in _OTHER_SOURCE


def is_generated(path: str) -> bool:
    return is_lock_file(path) or path.endswith((*_MINIFIED_SCRIPTS, *_GENERATED_ENDINGS))


def is_lock_file(path: str) -> bool:
    return path.rpartition("/")[2] in _LOCK_FILES


def is_in_build_folder(path: str) -> bool:
    return not _BUILD_FOLDERS.isdisjoint(path.split("/")[:-1])


def is_binary(path: str, data: bytes) -> bool:
    """One NUL is not enough, since anyone can put that in a script to keep it from review."""
    if data.startswith(b"#!") or (is_source(path) and not _only_named_like_source(path, data)):
        return False
    sample = data[:_SAMPLE_BYTES]
    controls = len(sample) - len(sample.translate(None, _CONTROL_BYTES))
    if _extension(path) in _MEDIA | _OTHER_BINARY or is_source(path):
        # Some media files start with a long header in plain text.
        tail = data[-_SAMPLE_BYTES:]
        controls += len(tail) - len(tail.translate(None, _CONTROL_BYTES))
        return controls > 0 or "\ufffd" in sample.decode(errors="replace")[:-1]
    return controls > max(1, len(sample) // 20) and not decode(data).is_wide


def program_kind(path: str, start: bytes) -> str | None:
    """Say what a binary or generated file is, or return None if it cannot affect the program."""
    if path.endswith(_MINIFIED_SCRIPTS):
        return "minified script"
    kind = next((kind for kind, marks in _SIGNATURES.items() if start.startswith(marks)), None)
    if kind == "archive" and _extension(path) in _ZIPPED_DOCUMENTS:
        return None
    is_media = _extension(path) in _MEDIA or (is_source(path) and start.startswith(_VIDEO_STARTS))
    return kind or (None if is_media or path.endswith(_GENERATED_ENDINGS) else "binary file")


def stands_for_a_program(path: str, data: bytes) -> bool:
    """Return whether this is Git LFS's pointer to a file that is not just media."""
    return data.startswith(_LFS_POINTER) and _extension(path) not in _MEDIA


def is_illegible(path: str, masked: bytes) -> bool:
    """Return whether seats would misread a file, or find a secret that masking has missed."""
    has_nul = b"\0" in masked
    if not has_nul and masked.isascii():
        return False
    if has_nul and mask(masked.replace(b"\0", b""))[1]:
        return True
    read = decode(masked)
    if read.is_wide:
        # A UTF-16 mark in front of plain code would turn that code into other characters.
        is_garbled = bool(_PLAIN_CODE.search(masked))
    else:
        is_garbled = not read.is_known or (has_nul and bool(_SPACED_BY_NULS.search(masked)))
    return is_garbled and not is_binary(path, masked)


def _only_named_like_source(path: str, data: bytes) -> bool:
    """Return whether a file with an extension of two meanings cannot be run as code."""
    match _extension(path):
        case "pth":
            # PyTorch saves weights under this name. Python runs only a path file's imports.
            return not _IMPORT_LINE.search(data)
        case "ts" | "mts":
            return data.startswith(_VIDEO_STARTS)
    return False


def _extension(path: str) -> str:
    """Return the extension, or the whole name of a file such as Makefile."""
    return path.rpartition("/")[2].rpartition(".")[2].lower()
