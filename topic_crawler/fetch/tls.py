"""TLS as curl has it: OpenSSL's own ciphers, and the system's or the user's authorities."""

import os
import ssl
import warnings
from functools import cache
from pathlib import Path

import certifi

_BUNDLES = ("CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE")  # OpenSSL itself reads SSL_CERT_FILE
_LEGACY_SERVER_CONNECT = 0x4  # servers from before secure renegotiation; named from Python 3.12


@cache
def tls_context(verify: bool) -> ssl.SSLContext:
    """Without `verify`, it also speaks TLS 1.0 and takes weak keys."""
    context = ssl.create_default_context()
    context.options |= _LEGACY_SERVER_CONNECT
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # which many companies' own authorities fail
    if verify:
        context.set_ciphers("DEFAULT")
        for bundle in (certifi.where(), *(os.environ.get(name, "") for name in _BUNDLES)):
            if Path(bundle).is_file():
                context.load_verify_locations(bundle)
        return context
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        context.minimum_version = ssl.TLSVersion.TLSv1
    return context
