package server

func (s *Server) remoRoutes() []route { return nil }
