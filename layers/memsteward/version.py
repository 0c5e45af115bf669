__version__ = "0.3.0"
# Raised when stored search terms change, which makes every index analyse its texts again in the background.
ANALYSIS_VERSION = 2
