"""Finding the `emud` program."""

import subprocess
from pathlib import Path

import pytest

import emud

LONE = {"nodes": {"a": {}}, "backend": "sim", "duration": "1s"}


def impostor(monkeypatch: pytest.MonkeyPatch, script: str) -> Path:
    path = Path("impostor").absolute()
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    monkeypatch.setenv("EMUD", str(path))
    return path


def refusal() -> str:
    with pytest.raises(emud.ExecutableError) as raised:
        emud.up(LONE)
    assert "cargo install --path emud --locked" in str(raised.value)
    assert "set EMUD" in str(raised.value)
    return str(raised.value)


def test_the_package_has_the_programs_version(emud_program: str) -> None:
    said = subprocess.check_output([emud_program, "--version"], text=True)
    assert said == f"emud {emud.__version__}\n"


def test_the_program_is_found_on_the_path(
    monkeypatch: pytest.MonkeyPatch, emud_program: str, tmp_path: Path
) -> None:
    (tmp_path / "emud").symlink_to(emud_program)
    monkeypatch.delenv("EMUD")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert emud.run(LONE).passed


def test_a_missing_program_is_named_with_the_remedy(
    monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    monkeypatch.setenv("EMUD", "/nowhere/emud")
    assert "EMUD is `/nowhere/emud`" in refusal()
    monkeypatch.delenv("EMUD")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "`emud` is not on the PATH" in refusal()


def test_another_release_is_refused_with_both_numbers(monkeypatch: pytest.MonkeyPatch) -> None:
    path = impostor(monkeypatch, "echo emud 0.1.0")
    assert f"{path} is emud 0.1.0, and this Python package is for {emud.__version__}" in refusal()


def test_another_patch_release_will_do(monkeypatch: pytest.MonkeyPatch, emud_program: str) -> None:
    version = emud.__version__.rpartition(".")[0] + ".99"
    impostor(monkeypatch, f'[ $1 = --version ] && echo emud {version} || exec {emud_program} "$@"')
    assert emud.run(LONE).passed


def test_another_program_is_refused(monkeypatch: pytest.MonkeyPatch) -> None:
    path = impostor(monkeypatch, "echo hello")
    assert f"{path} is not emud" in refusal()


def test_a_file_that_cannot_be_run_is_refused(monkeypatch: pytest.MonkeyPatch) -> None:
    path = impostor(monkeypatch, "")
    path.write_bytes(b"\x7fELF for another machine")
    assert f"{path} cannot be run" in refusal()


def test_a_program_that_dies_silently_is_a_host_error(monkeypatch: pytest.MonkeyPatch) -> None:
    impostor(monkeypatch, f"[ $1 = --version ] && echo emud {emud.__version__} || kill -9 $$")
    with pytest.raises(emud.HostError, match="ended with status -9"):
        emud.up(LONE)
