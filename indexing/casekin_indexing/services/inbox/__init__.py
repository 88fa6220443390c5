"""The inbox: DICOM images, outlines and labels come in any order, and join to become cases.

`receiving` stores them. A job then runs the tasks `join`, which pairs outlines with series,
`assemble`, which reads them into cases, and `conclude`, which reports on what still waits.
"""
