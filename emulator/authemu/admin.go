package authemu

// These are the routes of the Admin SDKs.

type lookupRequest struct {
	IDs    []string `json:"localId"`
	Emails []string `json:"email"`
}

// lookupReply has no list at all when nobody is found, as the Node SDK expects.
type lookupReply struct {
	Users []account `json:"users,omitempty"`
}

func (s *Server) lookup(project string, request lookupRequest) (any, error) {
	var reply lookupReply
	for _, id := range request.IDs {
		if user, found := s.users.byID(project, id); found {
			reply.Users = append(reply.Users, user)
		}
	}
	for _, email := range request.Emails {
		if user, found := s.users.byEmail(project, email); found {
			reply.Users = append(reply.Users, user)
		}
	}
	return reply, nil
}

func (s *Server) create(project string, c change) (any, error) { return s.users.create(project, c) }

func (s *Server) update(project string, c change) (any, error) { return s.users.update(project, c) }

func (s *Server) delete(project string, c change) (any, error) {
	return object{}, s.users.delete(project, c.ID)
}
