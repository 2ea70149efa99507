package server

import "github.com/labstack/echo/v4"

// Routes lists everything that Echo answers, whether or not the OpenAPI document knows it.
func (s *Server) Routes() []*echo.Route { return s.echo.Routes() }

// NarrowBuyers lets a test fill the buyers' lane with a few requests.
func (s *Server) NarrowBuyers(requests, bytes int64) { s.lanes.buyers = newLane(requests, bytes) }

// BuyersHaveRoomFor reports whether so many more bytes of bodies would be let in.
func (s *Server) BuyersHaveRoomFor(bytes int64) bool {
	room := s.lanes.buyers.bytes.TryAcquire(bytes)
	if room {
		s.lanes.buyers.bytes.Release(bytes)
	}
	return room
}
