"""Episodes: archived conversations, searchable by their own user alone.

They lie in `call.consented("episodes")`, so withdrawing consent and erasure both cover them.

The index lies there too, as segments of at most 64 KB that hold hashed terms, vector bits and small metadata, but not
the turns' text. Keywords find a turn as soon as it is archived, and a job adds its vector. After a change of model,
turns are ranked by keywords until their new vectors arrive. A deleted or expired turn is never served, because each hit
is confirmed against its episode; a job then removes its terms and vector.
"""
