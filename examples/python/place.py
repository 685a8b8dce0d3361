"""Asks a podberth server where a manifest could run: place.py FILE [CLUSTER].

First generate the client, in the project's root:

    pip install grpcio-tools
    python -m grpc_tools.protoc -Iproto --python_out=examples/python --grpc_python_out=examples/python \\
        proto/podberth/v1/*.proto
"""

import os
import sys
from pathlib import Path

import grpc
from podberth.v1 import advisor_pb2, advisor_pb2_grpc, verdict_pb2


def main(file: str, cluster: str = "") -> int:
    scheme, _, address = os.environ.get("PODBERTH_SERVER", "127.0.0.1:50051").rpartition("://")
    if scheme == "https":
        channel = grpc.secure_channel(address, grpc.ssl_channel_credentials())
    else:
        channel = grpc.insecure_channel(address)
    token = os.environ.get("PODBERTH_TOKEN")
    metadata = (("authorization", f"Bearer {token}"),) if token else ()
    request = advisor_pb2.PlaceRequest(manifest=Path(file).read_text(), file_name=file, cluster=cluster)
    try:
        response = advisor_pb2_grpc.AdvisorServiceStub(channel).Place(request, metadata=metadata, timeout=60)
    except grpc.RpcError as error:
        print(f"error: {error.details()}", file=sys.stderr)
        return 2
    for placement in response.placements:
        verdict = verdict_pb2.Verdict.Name(placement.verdict)
        print(f"{placement.workload.name} in {placement.cluster}: {verdict}. {placement.summary}")
        for fix in placement.fixes[:1]:
            print(f"  fix: {fix.summary}")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:3]))
