"""How a PACS and Casekin reach each other: DICOMweb, the DICOM listener and viewer links."""
