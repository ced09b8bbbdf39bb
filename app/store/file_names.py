"""Files at the top of the data folder that more than one part of the program must find."""

RIG_SETTINGS = "rig.yaml"  # unless --config names another
TOKEN_FILE = "token"
