"""From images to features: `extract_features(find_images("photos").files).X`."""

from lrda.vision.backbones import DEFAULT_BACKBONE, create_backbone, export_backbone
from lrda.vision.decoding import open_rgb
from lrda.vision.extraction import Extraction, extract_features
from lrda.vision.features_file import save_features
from lrda.vision.folders import ImageList, find_images

__all__ = [
    "DEFAULT_BACKBONE",
    "Extraction",
    "ImageList",
    "create_backbone",
    "export_backbone",
    "extract_features",
    "find_images",
    "open_rgb",
    "save_features",
]
