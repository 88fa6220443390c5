"""One thread for each numerical call, since Casekin runs whole cases side by side."""

import os

_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


def cap_library_threads() -> None:
    """Call it before NumPy is imported: libraries read these once, and children inherit them."""
    for name in _POOLS:
        os.environ[name] = "1"
