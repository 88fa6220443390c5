"""Calls made in a process that the kernel holds to some memory and CPU time."""

import importlib
import pickle
import resource
import signal

import cv2
import psutil

_READERS = ("read", "nifti", "nrrd", "tiff", "dicom.masks")


def warm_up():
    """Libraries map far more than they use, so they are loaded before any cap."""
    cv2.setNumThreads(0)
    for name in _READERS:
        importlib.import_module(f"casekin_indexing.imaging.{name}")
    for name in ("openpyxl", "casekin_indexing.batches.plan"):
        importlib.import_module(name)
    numpy = importlib.import_module("numpy")
    numpy.linalg.inv(numpy.eye(300) @ numpy.eye(300))


def capped(megabytes, seconds, function, *arguments):
    """The pickled result, since a child process pays for that too."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    room = psutil.Process().memory_info().vms + megabytes * 2**20
    resource.setrlimit(resource.RLIMIT_AS, (room, before[1]))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        return pickle.dumps(function(*arguments))
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, before)
