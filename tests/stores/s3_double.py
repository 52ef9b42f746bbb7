#!/usr/bin/env python3
"""A strict S3 and STS in memory, with the one bucket "data" in the region eu-north-1. Prints its host:port.

It checks signatures and Amazon's limits. STS grants the role "reader" for a token that starts with "jwt-",
for an hour or, if the token ends in "-spent", for no time at all; a new grant ends the earlier ones.
"""

import base64
import hashlib
import hmac
import itertools
import re
import sys
import time
from dataclasses import dataclass, field
from email.utils import formatdate
from urllib.parse import parse_qsl, quote, quote_plus, unquote
from xml.etree import ElementTree
from xml.sax.saxutils import escape

sys.dont_write_bytecode = True
from double import Answer, Request, Server, announce_and_wait, argument_parser

BUCKET = "data"
REGION = "eu-north-1"


def element(name: str, *children: str, **texts: object) -> str:
    fields = "".join(f"<{key}>{escape(str(value))}</{key}>" for key, value in texts.items())
    return f"<{name}>{fields}{''.join(children)}</{name}>"


def document(root: str, status: int = 200) -> Answer:
    return Answer(status, f'<?xml version="1.0" encoding="UTF-8"?>\n{root}'.encode())


def refusal(status: int, code: str, **details: str) -> Answer:
    return document(element("Error", Code=code, Message=f"Refused with {code}", **details), status)


def iso_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(seconds))


@dataclass
class Object:
    content: bytes
    metadata: dict[str, str]
    time: float = field(default_factory=time.time)

    def __post_init__(self) -> None:
        self.etag = f'"{hashlib.md5(self.content).hexdigest()}"'


@dataclass
class Upload:
    key: str
    metadata: dict[str, str]
    parts: dict[int, Object] = field(default_factory=dict)


class Identities:
    def __init__(self) -> None:
        self.keys = {"test-key": ("test/secret+key", "")}  # The secret and the session token.
        self.latest_grant = ""

    def assume_role(self, form: dict[str, str]) -> Answer:
        token = form["WebIdentityToken"]
        expected = {"Action": "AssumeRoleWithWebIdentity", "Version": "2011-06-15", "RoleArn": "reader"}
        if not re.fullmatch(r"jwt-\S+", token) or not expected.items() <= form.items() or not form["RoleSessionName"]:
            error = element("Error", Code="InvalidIdentityToken", Message="The token is not valid")
            return document(element("ErrorResponse", error), 400)
        key = self.latest_grant = f"granted-{len(self.keys)}"
        secret, session = self.keys[key] = (f"secret-{key}", f"session/{key}==")
        end = iso_time(time.time() + (0 if token.endswith("-spent") else 3600))
        grant = element("Credentials", AccessKeyId=key, SecretAccessKey=secret, SessionToken=session, Expiration=end)
        result = element("AssumeRoleWithWebIdentityResult", grant)
        return document(element("AssumeRoleWithWebIdentityResponse", result))

    def check(self, request: Request) -> None:
        query, headers = request.query, request.headers
        if "X-Amz-Signature" in query:
            signature = query.pop("X-Amz-Signature")
            credential, signed, date = (query[f"X-Amz-{name}"] for name in ("Credential", "SignedHeaders", "Date"))
            token, body_hash = query.get("X-Amz-Security-Token", ""), "UNSIGNED-PAYLOAD"
            if int(query["X-Amz-Expires"]) > 604800:
                raise refusal(400, "AuthorizationQueryParametersError")
        else:
            form = r"AWS4-HMAC-SHA256 Credential=(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)"
            if not (match := re.fullmatch(form, headers.get("authorization", ""))):
                raise refusal(403, "AccessDenied")
            credential, signed, signature = match.groups()
            date, token = headers["x-amz-date"], headers.get("x-amz-security-token", "")
            body_hash = hashlib.sha256(request.body).hexdigest()
            if headers["x-amz-content-sha256"] != body_hash:
                raise refusal(400, "XAmzContentSHA256Mismatch")
        key, *scope = credential.split("/")
        if scope[1] != REGION:
            answer = refusal(400, "AuthorizationHeaderMalformed", Region=REGION)
            raise Answer(400, answer.body, {"x-amz-bucket-region": REGION})
        if key not in self.keys or token != self.keys[key][1]:
            raise refusal(403, "InvalidAccessKeyId")
        if token and key != self.latest_grant:
            raise refusal(400, "ExpiredToken", Token=token)
        names = sorted({"host", *signed.split(";"), *(name for name in headers if name.startswith("x-amz-"))})
        canonical = [
            request.method,
            quote(request.path),
            "&".join(f"{quote(name, '')}={quote(value, '')}" for name, value in sorted(query.items())),
            "".join(f"{name}:{headers[name]}\n" for name in names),
            ";".join(names),
            body_hash,
        ]
        request_hash = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
        text = "\n".join(["AWS4-HMAC-SHA256", date, "/".join(scope), request_hash])
        digest = f"AWS4{self.keys[key][0]}".encode()
        for step in (date[:8], REGION, "s3", "aws4_request", text):
            digest = hmac.digest(digest, step.encode(), "sha256")
        if digest.hex() != signature:
            raise refusal(403, "SignatureDoesNotMatch", CanonicalRequest="\n".join(canonical))


class S3:
    def __init__(self, uploads_by_key: bool) -> None:
        self.uploads_by_key = uploads_by_key
        self.identities = Identities()
        self.objects: dict[str, Object] = {}
        self.uploads: dict[str, Upload] = {}
        self.upload_ids = (f"{number:06}+/id" for number in itertools.count())

    def serve(self, request: Request) -> Answer:
        if request.method == "POST" and request.target == "/":
            return self.identities.assume_role(dict(parse_qsl(request.body.decode())))
        self.identities.check(request)
        if "transfer-encoding" in request.headers:
            raise refusal(501, "NotImplemented")
        bucket, _, key = request.path[1:].partition("/")
        if hosted := re.match(r"(.+)\.localhost", request.headers["host"]):
            bucket, key = hosted[1], request.path[1:]
        query = request.query
        if bucket != BUCKET:
            raise refusal(404, "NoSuchBucket")
        if len(key.encode()) > 1024:
            raise refusal(400, "KeyTooLongError")
        if key:
            return self.on_upload(request, key) if "uploadId" in query else self.on_object(request, key)
        if request.method == "POST" and "delete" in query:
            return self.delete_many(request)
        if request.method != "GET" or query.get("encoding-type") != (None if "uploads" in query else "url"):
            raise refusal(400, "InvalidRequest")
        return self.list_uploads(query) if "uploads" in query else self.list_objects(query)

    def list_objects(self, query: dict[str, str]) -> Answer:
        prefix, after = query["prefix"], bytes.fromhex(query.get("continuation-token", "")).decode()
        entries = {}
        for key, found in self.objects.items():
            name, slash, _ = key[len(prefix) :].partition(query.get("delimiter", "\0"))
            if key.startswith(prefix) and slash:
                common = prefix + name + slash
                entries[common] = element("CommonPrefixes", Prefix=quote_plus(common, "/"))
            elif key.startswith(prefix):
                facts = {"Size": len(found.content), "ETag": found.etag, "LastModified": iso_time(found.time)}
                entries[key] = element("Contents", Key=quote_plus(key, "/"), **facts)
        rest = sorted(key for key in entries if key > after)
        page = rest[: min(int(query["max-keys"]), 1000)]
        more = {"IsTruncated": "true", "NextContinuationToken": page[-1].encode().hex()} if page != rest else {}
        return document(element("ListBucketResult", *(entries[key] for key in page), EncodingType="url", **more))

    def list_uploads(self, query: dict[str, str]) -> Answer:
        after = (query.get("key-marker", ""), query.get("upload-id-marker", "~"))
        pairs = ((upload.key, name) for name, upload in self.uploads.items())
        rest = sorted(pair for pair in pairs if pair > after and pair[0].startswith(query["prefix"]))
        if self.uploads_by_key and query["prefix"]:
            rest = [pair for pair in rest if pair[0] == query["prefix"]]
        page = rest[:3]
        more = {}
        if page != rest:
            more = {"IsTruncated": "true", "NextKeyMarker": page[-1][0], "NextUploadIdMarker": page[-1][1]}
        entries = (element("Upload", Key=key, UploadId=name) for key, name in page)
        return document(element("ListMultipartUploadsResult", *entries, **more))

    def delete_many(self, request: Request) -> Answer:
        if request.headers.get("content-md5") != base64.b64encode(hashlib.md5(request.body).digest()).decode():
            raise refusal(400, "InvalidDigest")
        keys = [key.text or "" for key in ElementTree.fromstring(request.body).iter("Key")]
        if not 0 < len(keys) <= 1000:
            raise refusal(400, "MalformedXML")
        for key in keys:
            self.objects.pop(key, None)
        return document(element("DeleteResult"))

    def find(self, key: str) -> Object:
        if key not in self.objects:
            raise refusal(404, "NoSuchKey")
        return self.objects[key]

    def on_object(self, request: Request, key: str) -> Answer:
        headers = request.headers
        metadata = {name: value for name, value in headers.items() if re.match("x-amz-(meta|server-side)-", name)}
        if request.method == "POST" and "uploads" in request.query:
            self.uploads[name := next(self.upload_ids)] = Upload(key, metadata)
            return document(element("InitiateMultipartUploadResult", UploadId=name))
        if request.method == "DELETE":
            self.objects.pop(key, None)
            return Answer(204)
        if request.method == "PUT" and "x-amz-copy-source" in headers:
            source = unquote(headers["x-amz-copy-source"]).removeprefix(f"/{BUCKET}/")
            self.objects[key] = Object(self.find(source).content, metadata)
            return document(element("CopyObjectResult"))
        if request.method == "PUT":
            if headers.get("if-none-match") == "*" and key in self.objects:
                raise refusal(412, "PreconditionFailed")
            self.objects[key] = Object(request.body, metadata)
            return Answer(200)
        found = self.find(key)
        if headers.get("if-match", found.etag) != found.etag:
            raise refusal(412, "PreconditionFailed")
        facts = {"ETag": found.etag, "Last-Modified": formatdate(found.time, usegmt=True), **found.metadata}
        if "range" not in headers:
            return Answer(200, found.content, facts)
        first, last = map(int, headers["range"].removeprefix("bytes=").split("-"))
        if not (piece := found.content[first : last + 1]):
            raise refusal(416, "InvalidRange")
        facts["Content-Range"] = f"bytes {first}-{first + len(piece) - 1}/{len(found.content)}"
        return Answer(206, piece, facts)

    def on_upload(self, request: Request, key: str) -> Answer:
        name = request.query["uploadId"]
        upload = self.uploads.get(name)
        if upload is None or upload.key != key:
            raise refusal(404, "NoSuchUpload")
        if request.method == "DELETE":
            del self.uploads[name]
            return Answer(204)
        if request.method == "PUT":
            if not 1 <= (number := int(request.query["partNumber"])) <= 10_000:
                raise refusal(400, "InvalidArgument")
            upload.parts[number] = Object(request.body, {})
            return Answer(200, headers={"ETag": upload.parts[number].etag})
        listed = ElementTree.fromstring(request.body)
        named = [(int(part.findtext("PartNumber", "")), part.findtext("ETag")) for part in listed]
        if not named or named != [(number, part.etag) for number, part in sorted(upload.parts.items())]:
            raise refusal(400, "InvalidPart")
        contents = [upload.parts[number].content for number, _ in named]
        if any(len(content) < 5 << 20 for content in contents[:-1]):
            raise refusal(400, "EntityTooSmall")
        self.objects[key] = Object(b"".join(contents), self.uploads.pop(name).metadata)
        return Answer(200, b" \n " + document(element("CompleteMultipartUploadResult")).body)


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("--uploads-by-key", action="store_true", help="take an upload's prefix as its key, as MinIO does")
    options = parser.parse_args()
    announce_and_wait(Server(options, S3(options.uploads_by_key).serve, options.port))
