import pytest

from lrda import InputError
from lrda.vision import find_images


def tree(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    return root


@pytest.mark.parametrize(
    ("paths", "labels"),
    [
        (["a.jpg", "b.PNG"], None),
        (["007/a.JPEG", "8/b.WebP"], ["007", "8"]),
        (["images/cat/a.tif", "images/dog/b.bmp"], ["cat", "dog"]),
        (["cat/images/a.jpg", "dog/images/b.jpg"], ["cat", "dog"]),
        (["cat/a.jpg", "cat/old/b.jpg", "dog/c.jpg"], ["cat", "cat", "dog"]),
        (["Train/cat/a.jpg", "Train/dog/b.jpg", "val/cat/c.jpg"], ["cat", "dog", "cat"]),
        (["cat/train/a.jpg", "cat/val/b.jpg", "dog/val/c.jpg"], ["cat", "cat", "dog"]),
        (["bus/a.jpg", "train/b.jpg"], ["bus", "train"]),
        (["cat/a.jpg", "dog/b.jpg", "loose.jpg"], ["cat", "dog", None]),
        (["cafe\u0301/a.jpg", "猫/b.jpg"], ["café", "猫"]),
    ],
)
def test_labels_come_from_the_level_that_branches(tmp_path, paths, labels):
    images = find_images(tree(tmp_path, *paths))
    assert (images.paths, images.labels) == (paths, labels)
    assert all(file.is_file() for file in images.files)


def test_a_target_is_labelled_only_by_folders_named_after_classes(tmp_path):
    tree(tmp_path, "2023/cat/a.jpg", "2024/b.jpg", "2024/fox/c.jpg")
    assert find_images(tmp_path, classes=["cat", "dog"]).labels == ["cat", None, "fox"]
    assert find_images(tmp_path, classes=["bike", "mug"]).labels is None


def test_hidden_and_other_files_are_ignored(tmp_path):
    tree(tmp_path, "a.jpg", "._a.jpg", ".thumbs/a.jpg", "__MACOSX/a.jpg", "notes.txt")
    assert find_images(tmp_path).paths == ["a.jpg"]


def test_links_are_followed_but_not_in_circles(tmp_path):
    tree(tmp_path, "root/cat/a.jpg", "elsewhere/b.jpg")
    (tmp_path / "root/dog").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "root/cat/again").symlink_to(tmp_path / "root")
    assert find_images(tmp_path / "root").paths == ["cat/a.jpg", "dog/b.jpg"]


def test_one_image_stands_for_a_folder(tmp_path):
    assert find_images(tree(tmp_path, "a.jpg") / "a.jpg").files == [tmp_path / "a.jpg"]


@pytest.mark.parametrize(
    ("name", "cause"), [("gone", "does not exist"), ("a.txt", "not a folder"), ("", "holds no")]
)
def test_no_images_is_an_error(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        find_images(tree(tmp_path, "a.txt") / name)
