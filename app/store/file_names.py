"""Files at the top of the data folder that more than one part of the program must find."""

RIG_SETTINGS = "rig.yaml"  # unless --config names another
CAMERAS = "cameras"  # a folder with the settings of each camera but the main one
TOKEN_FILE = "token"
