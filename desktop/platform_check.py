"""Checks that a window can open. Without this check Qt aborts with a message that names the wrong library.

`python -m desktop.platform_check` also installs what is missing, when run as root on Debian or Ubuntu.
"""

import ctypes
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

QT_PACKAGES = (
    "libegl1 libgl1 libglib2.0-0 libfontconfig1 libfreetype6 libdbus-1-3 libxkbcommon0 libx11-6 fonts-dejavu-core"
)
X11_PACKAGES = (
    "libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxkbcommon-x11-0 libx11-xcb1 libxcb-image0 libxcb-render-util0 "
    "libxcb-util1 libxcb-randr0 libxcb-render0 libxcb-shape0 libxcb-shm0 libxcb-sync1 libxcb-xfixes0 libxcb-xkb1"
)
WAYLAND_PACKAGES = "libwayland-client0 libwayland-cursor0 libwayland-egl1"
PACKAGES_BY_PLATFORM = {
    "offscreen": QT_PACKAGES,
    "xcb": f"{QT_PACKAGES} {X11_PACKAGES}",
    "wayland": f"{QT_PACKAGES} {WAYLAND_PACKAGES}",
}


def detect_qt_platform() -> str | None:
    """The platform plugin that Qt will need; None where there is no display."""
    if sys.platform != "linux":
        return "native"
    requested = os.environ.get("QT_QPA_PLATFORM", "").split(";")[0]
    if requested not in ("", "xcb", "wayland"):
        return requested
    available_platforms = [
        name for name, variable in (("xcb", "DISPLAY"), ("wayland", "WAYLAND_DISPLAY")) if os.environ.get(variable)
    ]
    return requested if requested in available_platforms else next(iter(available_platforms), None)


def get_plugin_load_error(platform: str) -> str | None:
    """Return the dynamic loader's error message if the plugin for `platform` cannot be loaded."""
    spec = importlib.util.find_spec("PySide6")
    if platform not in PACKAGES_BY_PLATFORM or spec is None or spec.origin is None:
        return None
    for plugin in sorted(Path(spec.origin).parent.glob(f"Qt/plugins/platforms/libq{platform}*.so"))[:1]:
        try:
            ctypes.CDLL(str(plugin))
        except OSError as error:
            return str(error)
    return None


def format_install_instructions(platform: str, load_error: str) -> str:
    return (
        f"Qt lacks a system library ({load_error}). On Debian or Ubuntu, run:\n"
        f"  sudo apt-get update && sudo apt-get install -y {PACKAGES_BY_PLATFORM[platform]}"
    )


def install_missing_libraries() -> int:
    platform = detect_qt_platform()
    if platform is None or (load_error := get_plugin_load_error(platform)) is None:
        return 0
    if os.geteuid() == 0 and shutil.which("apt-get"):
        print(f"Installing the system libraries that Qt needs ({load_error}).", file=sys.stderr)
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["apt-get", "update", "-qq"], env=environment, check=False)
        install_command = [
            "apt-get",
            "install",
            "-y",
            "-qq",
            "--no-install-recommends",
            *PACKAGES_BY_PLATFORM[platform].split(),
        ]
        if subprocess.run(install_command, env=environment, check=False).returncode == 0:
            return 0
    print(format_install_instructions(platform, load_error), file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(install_missing_libraries())
