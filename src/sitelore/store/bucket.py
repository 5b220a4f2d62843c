"""Screenshots in S3, or in storage that speaks its protocol."""

import mimetypes
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from sitelore.errors import StoreError
from sitelore.models.images import Screenshot, is_screenshot_name

try:
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError
except ImportError as error:
    raise StoreError(
        "screenshots in S3 need the extra `s3`; install sitelore with it, as in "
        "`pip install '.[opensearch,s3]'`"
    ) from error

_THREADS = 8


class ScreenshotBucket:
    """Implements `Shelf`. The endpoint and the credentials are found as any AWS tool finds them."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self._prefix = prefix and f"{prefix}/"
        # Many S3-compatible servers refuse the checksums that boto3 would otherwise send.
        config = Config(
            retries={"mode": "standard"},
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        with self._reported():
            self._s3 = boto3.session.Session().client("s3", config=config)

    def put_all(self, screenshots: Collection[Screenshot]) -> None:
        with self._reported(), ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(self._put, screenshots))

    def read(self, name: str) -> bytes | None:
        with self._reported():
            try:
                found = self._s3.get_object(Bucket=self._bucket, Key=self._prefix + name)
            except self._s3.exceptions.NoSuchKey:
                return None
            return bytes(found["Body"].read())

    def remove(self, names: Collection[str]) -> None:
        with self._reported(), ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(self._remove, names))

    def names(self) -> Iterator[str]:
        with self._reported():
            pages = self._s3.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix):
                keys = (found["Key"] for found in page.get("Contents", ()))
                yield from filter(is_screenshot_name, (k.removeprefix(self._prefix) for k in keys))

    def _put(self, screenshot: Screenshot) -> None:
        self._s3.put_object(
            Bucket=self._bucket,
            Key=self._prefix + screenshot.name,
            Body=screenshot.content,
            ContentType=mimetypes.guess_type(screenshot.name)[0] or "application/octet-stream",
        )

    def _remove(self, name: str) -> None:
        self._s3.delete_object(Bucket=self._bucket, Key=self._prefix + name)

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError, ValueError) as error:
            # Only its name: the text may quote a key, or an endpoint with a password in it.
            cause = type(error).__name__
            if isinstance(error, ClientError):
                cause = error.response["Error"].get("Code", cause)
            raise StoreError(
                f"cannot use the screenshots at {self._url} ({cause}); check that the bucket "
                "exists, and the AWS credentials and AWS_ENDPOINT_URL"
            ) from None
