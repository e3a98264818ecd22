"""Logs as lit's internal shell writes them."""


def command(line, status=0, stdout="", stderr=""):
    text = f"# executed command: {line}\n"
    for stream, output in (("stdout", stdout), ("stderr", stderr)):
        if output:
            quoted = "".join(f"# | {row}\n" for row in output.split("\n"))
            text += f"# .---command {stream}------------\n{quoted}# `-----------------------------\n"
    return text + (f"# error: command failed with exit status: {status}\n" if status else "")


def lit_log(*commands):
    echo = "# RUN: at line 1\nrun --expect 'error: out of memory'\n"
    return f"Exit Code: 1\n\nCommand Output (stdout):\n--\n{echo}{''.join(commands)}\n--\n"


EMPTY_INPUT = command("FileCheck a.ll", 2, stderr="FileCheck error: '<stdin>' is empty.")


def filecheck(pattern, prefix="CHECK", near="", dump="  1: out of memory", scanned="out of memory"):
    complaint = (
        f"/src/a.cl:3:11: error: {prefix}: expected string not found in input\n// {prefix}: {pattern}\n   ^\n"
        f"<stdin>:1:1: note: scanning from here\n{scanned}\n^\n"
        f"<stdin>:2:1: note: possible intended match here\n{near}\n^\n"
        f"\nInput was:\n<<<<<<\n{dump}"
    )
    return lit_log(command("cc a.cl"), command("FileCheck a.cl", 1, stderr=complaint))
