"""Keys made up for this process."""

from functools import cache

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa


@cache
def rsa_key():
    return rsa.generate_private_key(65537, 2048)


@cache
def ec_key():
    return ec.generate_private_key(ec.SECP256R1())


def pem(key):
    unencrypted = serialization.NoEncryption()
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, unencrypted
    ).decode()
