"""De-identified research exports, and DICOM SR and FHIR reports that carry patient identifiers."""
