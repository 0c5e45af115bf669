from scripts.reference import PAGES, render
from scripts.reference.markdown import FOLDER

FOLDER.mkdir(exist_ok=True)
for name in PAGES:
    (FOLDER / name).write_text(render(name), encoding="utf-8")
