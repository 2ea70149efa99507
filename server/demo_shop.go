package server

// AddDemoShop serves the sample shop at the root. Its sign-in exists only in `till dev`.
func (s *Server) AddDemoShop() { s.servePage("/", "shop") }
