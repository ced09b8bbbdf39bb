"""The states of a live recogniser that are not classes. No class may take these names."""

UNKNOWN = "unknown"
TOO_DARK = "too dark"
CAMERA_FAULT = "camera fault"
NOT_CLASSES = (UNKNOWN, TOO_DARK, CAMERA_FAULT)

UNUSUAL = "unusual"  # the second class of every model of that preset
