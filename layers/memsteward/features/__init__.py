"""One folder for each thing that is stored. Each says in `declaration.py` what it serves and keeps."""
