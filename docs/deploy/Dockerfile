# Not tested.
#   docker build -f docs/deploy/Dockerfile -t park .
#   docker run -e PARK_PASSWORD -p 7379:7379 -v park-data:/data park

FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /park ./cmd/park && mkdir /empty

FROM scratch
COPY --from=build /park /usr/local/bin/park
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /empty /data
USER 65532:65532
ENV PARK_DATA=/data PARK_LISTEN=0.0.0.0:7379
VOLUME /data
EXPOSE 7379 17379
ENTRYPOINT ["/usr/local/bin/park"]
CMD ["serve"]
