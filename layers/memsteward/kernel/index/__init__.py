"""A compact index of an area's heads, so that a search need not read them all.

A small area has none, and is read whole. A larger one has immutable segments, a manifest that lists them, and a
`Stale` note for each head that has been written since a job last took it in. Readers lay those heads over the
segments, so an answer never waits for the job.
"""
