"""The camera, the filter switchers and the simulated rig."""
