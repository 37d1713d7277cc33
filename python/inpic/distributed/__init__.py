"""A collection in shards, indexed and searched by the workers of a Dask cluster.

>>> shards = inpic.distributed.index(client, files, "s3://bucket/photos")
>>> shards.find("piece.jpg")
>>> Shards(client, "s3://bucket/photos").similar("beach.jpg", k=50)
"""

try:
    import distributed as _distributed  # noqa: F401
except ModuleNotFoundError as missing:
    missing.add_note("inpic.distributed needs Dask: install inpic with its [distributed] extra")
    raise

from ._build import Report, index
from ._shards import Shards

__all__ = ["Report", "Shards", "index"]
