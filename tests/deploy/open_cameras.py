"""Have an installed nirscene learn two views, and name one through each kind of network camera.

    python -m tests.deploy.open_cameras FOLDER COMMAND...

COMMAND starts that nirscene, which must be able to write to FOLDER by the same path.
"""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.cameras import HttpCamera, RtspCamera
from nirscene.offline.synthetic import render_scene, write_dataset


def main(folder, command):
    def nirscene(*arguments):
        finished = subprocess.run(
            [*command, *map(str, arguments)], capture_output=True, text=True, timeout=600
        )
        assert finished.returncode == 0, f"{command} {arguments}: {finished.stderr}"
        return finished.stdout

    pictures = write_dataset(folder / "views", range(4), ["lake", "street"])
    for half in pictures.glob("*/*_nir.jpg"):
        half.unlink()
    nirscene("train", pictures, "-o", model := folder / "views.nirscene")
    view = render_scene("street", 0)[0]
    with HttpCamera(view) as http, RtspCamera(view, folder) as rtsp:
        cameras = {"RTSP": rtsp.url, "MJPEG": f"{http.url}video", "JPEG": f"{http.url}still.jpg"}
        for kind, address in cameras.items():
            said = nirscene("run", "--camera", address, "--model", model, "--pairs", 1, "--json")
            assert json.loads(said.splitlines()[-1])["label"] == "street", said
            print(f"{command[-1]} sees the street through {kind}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
