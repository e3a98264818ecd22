"""Stand-ins for what vendors' drivers and tools publish."""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def install_tool(folder, name, script):
    write(folder / name, f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:/usr/bin:/bin"}


def sycl_ls(*devices):
    """`sycl-ls --verbose` for (backend, platform, type, name, UUID, architecture) rows."""
    summary, platforms = [], {}
    for backend, platform, kind, name, uuid, architecture in devices:
        blocks = platforms.setdefault(platform, [])
        version = "OpenCL 3.0 NEO " if backend == "opencl" else "12.55.8"
        summary.append(
            f"[{backend}:{kind}][{backend}:{len(blocks)}] {platform}, {name} {version} [{backend}-1.2]\n"
        )
        fields = {
            "Type": kind,
            "Name": name,
            "UUID": uuid,
            "Aspects": f"{kind} fp16",
            "Architecture": architecture,
        }
        lines = "".join(f"        {field:<18}: {value}\n" for field, value in fields.items())
        blocks.append(f"{lines}        info::device::sub_group_sizes: 8 16\n")
    details = (
        f"Platform [#1]:\n    Name     : {name}\n" + "".join(blocks) for name, blocks in platforms.items()
    )
    return "".join(summary) + "\n" + "".join(details)
