from benchmarks.rigs import SIZE, correlation, scene, simulated_rig

__all__ = ["SIZE", "correlation", "scene", "simulated_rig"]
