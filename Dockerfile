FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.stamped=$VERSION" -o /till ./cmd/till

# The image holds no till.yaml and no secret: mount the one, and pass the others in the environment.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /till /till
ENV PORT=8080 TILL_CONFIG=/config/till.yaml
EXPOSE 8080
ENTRYPOINT ["/till"]
CMD ["serve"]
