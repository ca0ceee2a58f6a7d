# Build from the repository's root: docker build -f deploy/Dockerfile -t toolpool .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
COPY pkg pkg
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -o /out/ \
    -ldflags "-s -w -X github.com/toolpool-dev/toolpool/internal/cli.version=$VERSION" ./cmd/...

# Start your own image from this one, and add the programs that your command tools run.
FROM alpine:3.22
RUN adduser -D -u 65532 toolpool
COPY --from=build /out/ /usr/local/bin/
USER 65532:65532
WORKDIR /home/toolpool
CMD ["toolworker", "--listen", ":9090"]
