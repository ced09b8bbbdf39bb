"""Reading recordings."""

import subprocess
import tempfile
from pathlib import Path


def record(path, scenes, options="", *, size="96:160", fps=10, filters="null"):
    """A video made by ffmpeg from `scenes`, each a picture's path and the seconds that it lasts."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        lines = [f"file '{picture}'\nduration {seconds}\n" for picture, seconds in scenes]
        (script := Path(folder, "scenes")).write_text("".join(lines) + f"file '{scenes[-1][0]}'\n")
        command = f"ffmpeg -v error -y -f concat -safe 0 -reinit_filter 0 -i {script}".split()
        command += ["-vf", f"scale={size},setsar=1,format=yuv420p,fps={fps},{filters}"]
        command += ["-t", str(sum(seconds for _, seconds in scenes)), *options.split(), path]
        subprocess.run(command, check=True)
    return path
