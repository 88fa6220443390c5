"""The names that recipes use. Each part is imported when a recipe first names it."""

DESCRIPTORS = {
    "art": "art:AngularRadialTransform",
    "autocovariance": "autocovariance:Autocovariance",
    "circles": "circles:ConcentricCircles",
    "css": "css:CurvatureScaleSpace",
    "encoder": "encoder:Encoder",
    "fisher": "fisher:FisherVector",
    "gabor": "gabor:Gabor",
    "glcm": "glcm:Cooccurrence",
    "hough": "hough:HoughSignature",
    "multilevel": "multilevel:Multilevel",
    "oval-fisher": "oval_fisher:OvalFisher",
    "region-bow": "region_bow:RegionBagOfWords",
    "size": "size:Size",
    "spokes": "spokes:Spokes",
    "subgraphs": "subgraphs:Subgraphs",
    "surroundings": "surroundings:Surroundings",
    "wavelet": "wavelet:Wavelet",
    "zernike": "zernike:Zernike",
    "zones": "zones:Zones",
}

METRICS = {
    "cfml": "cfml:LinearCfml",
    "dtw": "dtw:TimeWarping",
    "euclidean": "euclidean:Euclidean",
    "kernel-cfml": "kernel_cfml:KernelCfml",
    "peak-matching": "peak_matching:PeakMatching",
    "polynomial": "polynomial:Polynomial",
}

CLASSIFIERS = {
    "differential": "likeliest:Likeliest",
    "knn": "knn:NearestNeighbours",
    "svm": "svm:SupportVectorMachine",
    "tree": "tree:PrunedTree",
}
