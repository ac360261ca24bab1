"""tf.image. TF2's `resize` samples at pixel centres, so resizing keeps TF1's kernels."""

from __future__ import annotations

from transforms.api.builders import adapted, renamed, same
from transforms.api.rows import Kind, Row

OP, RANDOM = Kind.OP, Kind.RANDOM

_RESIZE = "| images size align_corners name"

ROWS: list[Row] = [
    *same(
        OP,
        "image",
        """adjust_brightness adjust_contrast adjust_gamma adjust_hue adjust_saturation central_crop
        combined_non_max_suppression convert_image_dtype crop_to_bounding_box decode_and_crop_jpeg decode_bmp
        decode_gif decode_image decode_jpeg decode_png encode_jpeg encode_png extract_jpeg_shape
        extract_patches flip_left_right flip_up_down grayscale_to_rgb hsv_to_rgb image_gradients is_jpeg
        non_max_suppression non_max_suppression_overlaps non_max_suppression_padded
        non_max_suppression_with_scores pad_to_bounding_box psnr resize_with_crop_or_pad rgb_to_grayscale
        rgb_to_hsv rgb_to_yiq rgb_to_yuv rot90 sobel_edges ssim ssim_multiscale total_variation transpose
        yiq_to_rgb yuv_to_rgb""",
    ),
    *same(Kind.PYTHON, "image", "ResizeMethod"),
    *same(
        RANDOM,
        "image",
        """random_brightness random_contrast random_crop random_flip_left_right random_flip_up_down random_hue
        random_jpeg_quality random_saturation""",
    ),
    *renamed(RANDOM, {"random_crop": "image.random_crop"}),
    *renamed(
        OP,
        {
            "image.per_image_standardization": "tf2_support.per_image_standardization",
            "image.resize image.resize_images": "tf2_support.resize_images",
            "image.resize_image_with_crop_or_pad": "image.resize_with_crop_or_pad",
            "image.resize_image_with_pad": "tf2_support.resize_image_with_pad",
            "image.transpose_image": "image.transpose",
        },
    ),
    *adapted("image.resize_area", "raw_ops.ResizeArea", _RESIZE),
    *adapted("image.resize_bicubic", "raw_ops.ResizeBicubic", f"{_RESIZE} half_pixel_centers"),
    *adapted("image.resize_bilinear", "raw_ops.ResizeBilinear", f"{_RESIZE} half_pixel_centers"),
    *adapted(
        "image.resize_nearest_neighbor", "raw_ops.ResizeNearestNeighbor", f"{_RESIZE} half_pixel_centers"
    ),
    *adapted("image.adjust_jpeg_quality", None, "image jpeg_quality | name"),
    *adapted(
        "image.crop_and_resize",
        None,
        "image boxes box_ind=box_indices crop_size method extrapolation_value name box_indices",
    ),
    *adapted("image.draw_bounding_boxes", None, "images boxes | name colors", defaults={"colors": "None"}),
    *adapted(
        "extract_image_patches image.extract_image_patches",
        "image.extract_patches",
        "images ksizes=sizes strides rates padding name sizes",
    ),
    # What lies outside the image is filled with noise.
    *adapted(
        "image.extract_glimpse",
        "raw_ops.ExtractGlimpse",
        "| input size offsets centered normalized uniform_noise name",
        RANDOM,
    ),
    *adapted(
        "image.sample_distorted_bounding_box",
        None,
        """image_size bounding_boxes seed | seed2= min_object_covered aspect_ratio_range area_range
        max_attempts use_image_if_no_bounding_boxes name""",
        RANDOM,
    ),
]
