version: v2
lint:
  use:
    - STANDARD
  except:
    # People type this API into grpcurl, so names are short: `Control`, and `RTS` in a nested enum.
    - ENUM_VALUE_PREFIX
    - SERVICE_SUFFIX
    # Calls return the resource itself, as in Google's API guide.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
  ignore:
    # The standard fixes its names.
    - grpc/health
# Against released.binpb: see "Releases" in docs/contributing.md.
breaking:
  use:
    - FILE
