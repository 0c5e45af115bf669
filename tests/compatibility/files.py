"""The files in which a release's data is kept."""

import base64
import gzip
import json
import tarfile


def write_json(path, value):
    path.write_bytes(gzip.compress(json.dumps(value, default=lambda b: base64.b64encode(b).decode()).encode(), mtime=0))


def write_data_folder(path, world):
    """Only its databases, without their owner or their times."""
    world.table.scrub()
    with tarfile.open(path, "w:gz") as archive:
        for database in sorted(world.data_dir.glob("*.db*")):
            if not database.name.endswith("-shm"):
                member = tarfile.TarInfo(database.name)
                member.size = database.stat().st_size
                with database.open("rb") as content:
                    archive.addfile(member, content)


def read(release, name):
    return json.loads(gzip.decompress((release / f"{name}.json.gz").read_bytes()))


def unpack_data_folder(release, folder):
    folder.mkdir()
    with tarfile.open(release / "folder.tar.gz") as archive:
        for member in archive:
            (folder / member.name).write_bytes(archive.extractfile(member).read())


def with_former_names(data):
    """Exports of 0.1 and 0.2 had what is now `said_in` under another name, while its session lived."""
    if "said_in" not in data:
        return data
    return data | {"source" if "episode_id" in data else "session_origin": data["said_in"]}


def within(old, new):
    """`new` cut down to the fields that `old` has, since a later release may add some."""
    if isinstance(old, dict) and isinstance(new, dict):
        new = with_former_names(new)
        return {name: within(old[name], new[name]) for name in old if name in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(within, old, new))
    return new
