from benchmarks.edits import write_examples
from nirscene.device.clock import VirtualClock
from nirscene.live.settings_file import load_settings
from nirscene.live.simulation import Simulation
from nirscene.offline.synthetic import render_scene


def test_a_scene_of_another_shape_between_back_to_back_pairs_gives_a_whole_pair(tmp_path):
    scenes = [render_scene("street", 0, size) for size in ((320, 240), (240, 320))]
    folder = write_examples(tmp_path, {"street": scenes})
    settings = load_settings(None, simulated=True)
    simulation = Simulation.of_folder(folder, settings, VirtualClock(), hold_s=0)
    for rgb, nir in scenes:
        simulation.cue()
        pair = simulation.source.take(back_to_back=True)
        assert (pair.rgb.shape, pair.nir.shape) == (rgb.shape, nir.shape)
    simulation.source.close()
